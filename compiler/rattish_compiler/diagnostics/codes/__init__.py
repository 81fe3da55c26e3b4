"""Every diagnostic code, declared once, in a file for each area. A new file here is found by itself."""
