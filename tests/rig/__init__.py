"""The end-to-end rig: a real API server, AWS on loopback, and the binary between them.

Cluster ◀── Fleet ──▶ Aws
   ▲                   ▲
   └──── Nodeward ─────┘
"""
