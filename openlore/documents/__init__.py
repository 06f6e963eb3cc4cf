"""What a document is made of: its text, its front matter and its headings."""
