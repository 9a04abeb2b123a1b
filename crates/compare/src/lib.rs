//! Compares two sets of documents.
