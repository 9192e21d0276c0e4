"""The network that scores how well a sequence fits a backbone."""
