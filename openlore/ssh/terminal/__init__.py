"""Line editing for the interactive shell: keystrokes, the edit buffer, drawing, completion."""
