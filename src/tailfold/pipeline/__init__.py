"""The shell around the core: DVC stages, MLflow and presets. Only this knows work/ and metrics/."""
