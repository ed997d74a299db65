"""Collections: passages, their keyword index, and versions on disk."""
