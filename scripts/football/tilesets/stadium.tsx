<?xml version="1.0" encoding="UTF-8"?>
<tileset version="1.10" name="stadium" tilewidth="32" tileheight="32" tilecount="7" columns="7">
 <image source="stadium.svg" width="224" height="32"/>
 <tile id="2" type="wall"/>
</tileset>
