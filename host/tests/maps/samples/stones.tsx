<?xml version="1.0" encoding="UTF-8"?>
<tileset version="1.10" name="stones" tilewidth="16" tileheight="16" tilecount="2" columns="2">
 <image source="stones.png" width="32" height="16"/>
 <tile id="1" type="wall"/>
</tileset>
