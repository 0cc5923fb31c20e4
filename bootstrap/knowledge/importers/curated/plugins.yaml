# Admission plugins that the API server no longer knows.
PodPreset: {removed: 1.20, replacement: a mutating webhook, source: 94090}
PodSecurityPolicy: {removed: 1.25, replacement: Pod Security Admission, source: 109798}
SecurityContextDeny: {removed: 1.30, replacement: Pod Security Admission, source: 122612}
PersistentVolumeLabel: {removed: 1.31, replacement: cloud-pv-admission-labeler, source: 124505}
