"""What readers share: lines, chunks, spreadsheets."""
