"""The array mathematics of time series: trend tests, annual statistics, SDG 15.3.1 rules and phase correlation."""
