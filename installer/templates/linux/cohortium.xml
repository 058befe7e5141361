<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-cohortium-invitation">
    <comment>Cohortium invitation</comment>
    <icon name="cohortium"/>
    <glob pattern="*.cohortium"/>
  </mime-type>
</mime-info>
