"""Constants that the dialogs and core share. This module imports nothing."""

ON_GROUND, ON_WATER, SAR = SCENE_TYPES = "on ground", "on water", "SAR"
ENCODER_MODEL_ID = "facebook/dinov2-small"  # on the Hugging Face hub
NO_ENCODER = "none"  # the value of ENCODER that disables it
WGS84 = "EPSG:4326"
WORLD_MAP_PATH = "resources/data/world_map.gpkg"  # relative to QGIS's data directory
