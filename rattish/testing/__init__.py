"""What `rattish test` finds, prints and writes."""
