"""The array mathematics of PCNN-HSOA: a stimulus feeds a pulse-coupled neural network that an optimiser tunes."""
