"""The bridge to R: the only package that imports rpy2."""
