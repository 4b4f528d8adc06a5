"""What `python run.py sync` derives from the records and the chapters. Readers never need it."""
