"""The rules of shops and projects: lags, setups, closures, modes, windows and jobs."""
