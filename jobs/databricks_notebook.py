# Databricks notebook source
# MAGIC %md
# MAGIC # Match orders to customers, and find duplicate customers
# MAGIC Build the wheel with `pip wheel --no-deps .`, upload it to a volume, and correct its path in the next cell.
# MAGIC It brings no pyspark, so the runtime's own stays in place.

# COMMAND ----------

# MAGIC %pip install /Volumes/main/default/libraries/fuzzyspark-0.2.0-py3-none-any.whl

# COMMAND ----------

dbutils.library.restartPython()

# COMMAND ----------

import fuzzyspark as fs

dbutils.widgets.text("schema", "main.default", "Schema of the orders and customers tables")
schema = dbutils.widgets.get("schema")
orders, customers = spark.table(f"{schema}.orders"), spark.table(f"{schema}.customers")

# COMMAND ----------

# MAGIC %md
# MAGIC ## Fuzzy lookup
# MAGIC With `scratch`, intermediate rows go to tables in the schema, so autoscaling and lost spot machines do no harm.

# COMMAND ----------

matched = fs.lookup(
    orders,
    customers,
    on={"buyer": "name", "street": "street", "city": "city"},
    key="order_id",
    reference_key="id",
    scratch=schema,
)
matched.write.saveAsTable(f"{schema}.orders_matched")
print(fs.summary(matched))

# COMMAND ----------

fs.review(matched)

# COMMAND ----------

# MAGIC %md
# MAGIC ## Fuzzy grouping

# COMMAND ----------

grouped = fs.group(customers, on=["name", "street", "city", "phone", "email"], key="id", scratch=schema)
grouped.write.saveAsTable(f"{schema}.customers_grouped")
print(fs.summary(grouped))

# COMMAND ----------

# MAGIC %md
# MAGIC The results are written, so their scratch tables can go.

# COMMAND ----------

fs.release(matched)
fs.release(grouped)
