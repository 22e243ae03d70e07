"""What readers produce and the store keeps. It knows no format and no database."""
