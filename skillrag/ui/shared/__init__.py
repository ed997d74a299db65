"""What the tabs share: the page's context, studies on show, and common components."""
