"""Drawing. Figures are made without pyplot, so nothing here opens a window or keeps state."""
