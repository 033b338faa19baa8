"""Turn the data flows of an SSIS package into job files. Nothing here needs Spark."""

from fuzzyspark.ssis.flows import Imported, import_package
from fuzzyspark.ssis.package import MAX_PACKAGE_BYTES

__all__ = ["MAX_PACKAGE_BYTES", "Imported", "import_package"]
