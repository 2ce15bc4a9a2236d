"""The toolbox group "Desertification"."""
