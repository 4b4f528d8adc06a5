"""The book as a site and as a PDF, from a checkout or from the installed package."""
