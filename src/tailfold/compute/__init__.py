"""Where work runs and where it is kept: devices, workers, Ray and the cache."""
