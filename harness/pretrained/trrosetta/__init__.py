"""trRosetta's distance network, with its published weights."""
