"""From scored pairs to answers: ranking, one-to-one, components, clustering and survivorship."""
