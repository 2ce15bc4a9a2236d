"""The toolbox group "Land clusters"."""
