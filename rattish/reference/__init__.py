"""What `rattish explain` says and the reference pages hold, both made from the declarations."""
