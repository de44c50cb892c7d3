"""Any library's model as a predictor or a learner."""
