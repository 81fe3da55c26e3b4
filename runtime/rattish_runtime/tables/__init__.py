"""Reading and writing tables: CSV, TSV, JSONL and XLSX."""
