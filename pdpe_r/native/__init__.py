"""R's algorithms without R: its random numbers, neuralnet's trainer and iml's estimator."""
