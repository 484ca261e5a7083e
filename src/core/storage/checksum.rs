//! The CRC-32 that ends a file which only prmscope writes. Files that people may edit have none.

pub fn of(bytes: &[u8]) -> [u8; 4] {
    crc32fast::hash(bytes).to_le_bytes()
}

/// The bytes before the checksum, if they still have it.
pub fn verified(stored: &[u8]) -> Option<&[u8]> {
    let (bytes, checksum) = stored.split_last_chunk()?;
    // A crash can leave a file of zeros, and the checksum of nothing is zero.
    (!bytes.is_empty() && of(bytes) == *checksum).then_some(bytes)
}
