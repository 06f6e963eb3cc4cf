"""What `import openlore` offers to other programs."""
