"""From records to scored candidate pairs: blocking keys, the token join and the cross join."""
