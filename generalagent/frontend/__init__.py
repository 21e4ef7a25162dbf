"""What the chat and editors share: attachments, and the answers to commands."""
