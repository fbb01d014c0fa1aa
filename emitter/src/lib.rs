//! Turns GCN machine IR into listings and code objects.
