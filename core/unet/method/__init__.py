"""The array mathematics of DC-Unet, a U-Net with dilated convolutions.

Only `network`, `pretrained`, `muon`, `training` and `export` require PyTorch.
"""
