"""AWS on loopback: `builders` on `front` on `account` on moto."""
