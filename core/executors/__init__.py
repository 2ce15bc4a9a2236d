"""Executors that run a task on each tile: local threads, Dask and Spark."""
