"""The array mathematics of the GA-PSO-BP pixel classifier."""
