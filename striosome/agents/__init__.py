"""The learner, the planner and the clusterer, whichever model runs them; and sweeps of them."""
