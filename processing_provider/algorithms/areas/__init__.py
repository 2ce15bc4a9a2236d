"""The toolbox group "Areas and accuracy"."""
