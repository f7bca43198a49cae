"""What a request goes through on its way in, and a reply on its way out."""
