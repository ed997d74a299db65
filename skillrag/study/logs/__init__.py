"""Another system's logged answers as a study: importing, observing and forking them."""
