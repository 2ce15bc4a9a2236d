"""The toolbox group "Oil spills"."""
