"""What conversations take of the disk."""
