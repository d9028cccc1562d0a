"""R's text, HTML and plots. Renderers hold no statistics."""
