"""Python, the libraries and the app in one folder, which every installer carries."""
