"""A folder for each back end. A target names its folder, whose `BACKEND` is a `Backend`."""
