"""The page's tabs, one package each."""
