"""What the file nodes and the sources share: reading, writing, moving."""
