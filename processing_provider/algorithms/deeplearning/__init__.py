"""The toolbox group "Deep learning"."""
